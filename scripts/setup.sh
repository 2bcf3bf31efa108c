#!/bin/sh
# Installs the missing packages for the given purposes (see packages.txt). On a system other than
# Debian 12 it only lists them.
set -eu

wanted=$(for purpose in "$@"; do
  sed -n "s/^$purpose //p" "$(dirname "$0")/packages.txt"
done | tr '\n' ' ')

missing=
for package in $wanted; do
  case $(dpkg-query --show --showformat='${db:Status-Status} ' "$package" 2>/dev/null) in
    installed*) ;;
    *) missing="$missing $package" ;;
  esac
done
[ -n "$missing" ] || exit 0

# shellcheck source=/dev/null
system=$(. "${OS_RELEASE:-/etc/os-release}" 2>/dev/null && echo "${ID:-}-${VERSION_ID:-}") || system=
if [ "$system" != debian-12 ]; then
  echo "This is not Debian 12, so nothing is installed for you. If the next step fails," >&2
  echo "install your system's equivalents of these Debian packages:" >&2
  echo "$missing" | fold -s -w 90 >&2
  exit 0
fi

as_root=
if [ "$(id -u)" -ne 0 ]; then
  as_root=sudo
  if ! command -v sudo >/dev/null; then
    echo "Packages are missing, and sudo is not available. As root, run:" >&2
    echo "  apt-get update && apt-get install$missing" >&2
    exit 1
  fi
fi
echo "Installing with ${as_root:+$as_root }apt-get:$missing"
$as_root apt-get update -qq
# shellcheck disable=SC2086
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
