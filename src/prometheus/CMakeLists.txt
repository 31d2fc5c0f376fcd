weft_optional_part(prometheus "Executor statistics for Prometheus"
  PACKAGE prometheus-cpp CONFIG
  LINK PUBLIC weft::weft prometheus-cpp::core
  PKG_CONFIG PUBLIC weft prometheus-cpp-core
  DEBIAN prometheus-cpp-dev)
