# shellcheck shell=bash
# Fetches from Debian 13 what Debian 12 lacks, through the mirror that the machine already uses.
# Signatures are checked, and private package lists leave the machine's own apt state alone.

# debian13_apt ARGS...: apt-get, with its state and its downloads in the current folder.
debian13_apt() {
  local apt=(apt-get -qq -oDir::Etc::SourceList="$PWD/sources.list" -oDir::Etc::SourceParts="$PWD/none"
    -oDir::State::Lists="$PWD/lists" -oDir::Cache="$PWD/none" -oAPT::Sandbox::User="$(id -un)")
  if [[ ! -e sources.list ]]; then
    local mirror key=signed-by=/usr/share/keyrings/debian-archive-keyring.gpg
    # shellcheck disable=SC2016 # apt expands this itself
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Release: bookworm' | sed -n 1p)
    [[ -n $mirror ]] || die "apt lists no Debian 12 mirror to fetch StarPU's source from"
    mkdir -p lists/partial none
    printf '%s [%s] %s trixie main\n' deb "$key" "$mirror" deb-src "$key" "$mirror" >sources.list
    "${apt[@]}" update
  fi
  "${apt[@]}" "$@"
}
