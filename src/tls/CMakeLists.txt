weft_optional_part(tls "TLS clients and servers over any stream"
  PACKAGE OpenSSL 3
  LINK PUBLIC weft::io PRIVATE OpenSSL::SSL OpenSSL::Crypto
  PKG_CONFIG PUBLIC weft-io PRIVATE libssl libcrypto
  DEBIAN libssl-dev)
