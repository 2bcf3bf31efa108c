#!/bin/sh
# Usage, as root: bare_root.sh WHEEL FOLDER
# Makes a Debian that has only Python in FOLDER, and trains with the wheel's package and command.
set -eu

wheel=$1
root=$2
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Created-By: Packages' 'Codename: bookworm' | head -n 1)
[ -x "$root/usr/bin/python3" ] ||
  debootstrap --variant=minbase --include=python3-venv bookworm "$root" "$mirror" >/dev/null
rm -rf "$root/wheels" "$root/venv"
python3 -m pip download --quiet --dest "$root/wheels" "$wheel"
chroot "$root" /bin/sh -euc '
  unset PYTHONPATH
  python3 -m venv /venv
  /venv/bin/pip install --quiet --no-index --find-links /wheels rankstream
  cd /tmp
  /venv/bin/python -c "
import numpy, rankstream
x = numpy.random.default_rng(0).normal(size=(500, 4))
numpy.save(\"table.npy\", numpy.c_[x, x[:, 0] > x[:, 1]])
print(rankstream.train(\"table.npy\"), rankstream.approximate(\"sin(x)\", {\"x\": (0, 3)}, tolerance=0.01))"
  /venv/bin/rankstream train table.npy -o model.safetensors'
