# shellcheck shell=bash
# Fetches from Debian 13 what Debian 12 lacks, through the mirror that the machine already uses.
# Signatures are checked, and private package lists leave the machine's own apt state alone.

# Those that Debian itself publishes come first; vendors call their suites "bookworm" too.
# shellcheck disable=SC2016 # apt expands the format itself
bookworm_sources() {
  {
    apt-get indextargets --format '$(REPO_URI)' 'Release: bookworm' 'Origin: Debian'
    apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Release: bookworm'
  } | awk '!/^cdrom:/ && !seen[$0]++'
}

# debian13_apt ARGS...: apt-get, with its state and its downloads in the current folder.
debian13_apt() {
  local apt=(apt-get -qq -oDir::Etc::SourceList="$PWD/sources.list" -oDir::Etc::SourceParts="$PWD/none"
    -oDir::State::Lists="$PWD/lists" -oDir::Cache="$PWD/none" -oAPT::Sandbox::User="$(id -un)")
  if [[ ! -e sources.list ]]; then
    local mirror key=signed-by=/usr/share/keyrings/debian-archive-keyring.gpg
    mkdir -p lists/partial none
    for mirror in $(bookworm_sources) none; do
      [[ $mirror != none ]] || die "none of apt's sources for Debian 12 also serves Debian 13"
      printf '%s [%s] %s trixie main\n' deb "$key" "$mirror" deb-src "$key" "$mirror" >sources.list
      if "${apt[@]}" update --error-on=any; then break; fi
    done
  fi
  "${apt[@]}" "$@"
}
