# Run by CPack on the staged files. Under /usr, Debian's zsh looks only in this folder.
set(zsh ${CPACK_TEMPORARY_DIRECTORY}/usr/share/zsh)
file(RENAME ${zsh}/site-functions ${zsh}/vendor-completions)
