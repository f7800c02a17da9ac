# Writes the definition of code_version(), touching the file only when the version has changed.
if(GIT AND EXISTS "${SOURCE}/.git")
  execute_process(COMMAND "${GIT}" -C "${SOURCE}" describe --always --dirty --exclude=*
                  OUTPUT_VARIABLE revision OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(revision)
  string(APPEND VERSION "+${revision}")
endif()
file(CONFIGURE OUTPUT "${OUTPUT}" CONTENT
  "namespace residua {\nconst char* code_version() { return \"@VERSION@\"; }\n}\n")
