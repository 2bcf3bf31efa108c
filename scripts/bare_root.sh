#!/bin/sh
# Usage, as root: bare_root.sh WHEEL FOLDER
# Makes a Debian in FOLDER that is as bare as the image python:3-slim, and goes from a table to C
# with the wheel's package and command.
set -eu

wheel=$1
root=$2
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Created-By: Packages' 'Codename: bookworm' | head -n 1)
[ -x "$root/usr/bin/python3" ] ||
  debootstrap --variant=minbase --include=python3-venv bookworm "$root" "$mirror" >/dev/null
# That image's Python has Expat inside it. Debian's keeps its own under a name that no wheel asks for.
if [ ! -e "$root/usr/lib/libpython-xml.so" ]; then
  cp -L "$root"/usr/lib/*/libexpat.so.1 "$root/usr/lib/libpython-xml.so"
  patchelf --set-soname libpython-xml.so "$root/usr/lib/libpython-xml.so"
  patchelf --replace-needed libexpat.so.1 libpython-xml.so "$(realpath "$root/usr/bin/python3")"
  rm "$root"/usr/lib/*/libexpat*
fi
rm -rf "$root/wheels" "$root/venv"
python3 -m pip download --quiet --dest "$root/wheels" "$wheel"
cp "$(dirname "$0")/../examples/penguins.csv" "$root/tmp"
chroot "$root" /bin/sh -euc '
  unset PYTHONPATH
  python3 -m venv /venv
  /venv/bin/pip install --quiet --no-index --find-links /wheels rankstream
  cd /tmp
  /venv/bin/python -c "
import rankstream
print(rankstream.train(\"penguins.csv\", target=\"species\"))
print(rankstream.approximate(\"sin(x)\", {\"x\": (0, 3)}, tolerance=0.01))"
  /venv/bin/rankstream fit penguins.csv --target species -o model.safetensors
  /venv/bin/rankstream compress model.safetensors penguins.csv -o small.safetensors
  /venv/bin/rankstream export small.safetensors -o model.c'
