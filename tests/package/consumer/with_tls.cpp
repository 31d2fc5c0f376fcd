#include <weft/tls.hpp>

int main() { return weft::tls::client_context().native_handle() != nullptr ? 0 : 1; }
