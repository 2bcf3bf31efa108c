#!/bin/sh
# Usage: environment.sh FOLDER REQUIREMENTS
# Keeps a Python environment in step with a requirements file.
set -eu

folder=$1
requirements=$2
installed=$folder/$(echo "$requirements" | tr / -)
if cmp -s "$requirements" "$installed" && "$folder/bin/python" -c '' 2>/dev/null; then
  exit 0
fi
echo "Installing $requirements into $folder"
"$folder/bin/python" -c '' 2>/dev/null || "${PYTHON:-python3}" -m venv --clear "$folder"
"$folder/bin/python" -m pip install --quiet --no-compile --requirement "$requirements"
cp "$requirements" "$installed"
