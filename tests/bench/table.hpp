#pragma once

#include "sweep.hpp"

namespace bench {

void print_heading();
void print_rows(const sweep& result);

}  // namespace bench
