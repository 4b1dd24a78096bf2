# Run by CPack. Under /usr, Debian's zsh looks only in vendor-completions.
set(zsh ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share/zsh)
if(CPACK_GENERATOR STREQUAL DEB)
  file(RENAME ${zsh}/site-functions ${zsh}/vendor-completions)
endif()
