foreach(suite allocating census layouts misuse roots settings shapes storing stress threads)
  mayfly_suite(api_${suite} ${suite}.c)
endforeach()
