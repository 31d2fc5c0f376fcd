weft_optional_part(asio "Boost.Asio and Beast with weft's tasks and streams" HEADER_ONLY
  PACKAGE Boost 1.81 CONFIG
  LINK INTERFACE weft::io Boost::headers
  PKG_CONFIG PUBLIC weft-io
  DEBIAN libboost1.81-dev)
