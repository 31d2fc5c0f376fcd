#pragma once

// All of weft, and TLS. Link the target weft::tls.

#include <weft/io.hpp>
#include <weft/tls/certificate.hpp>
#include <weft/tls/context.hpp>
#include <weft/tls/errors.hpp>
#include <weft/tls/serve.hpp>
#include <weft/tls/stream.hpp>
