#pragma once

#include <CLI/CLI.hpp>

#include <cstdlib>
#include <string>

namespace batch {

template <class Number>
void add_positive_option(CLI::App& app, const char* flags, Number& value, const char* unit,
                         const char* help) {
  const auto check = [](const std::string& text) {
    return std::strtod(text.c_str(), nullptr) > 0 ? "" : text + " is not a number above zero";
  };
  app.add_option(flags, value, help)->check(check)->type_name(unit)->capture_default_str();
}

}  // namespace batch
