#!/bin/sh
# Usage: gpu.sh PYTHON
# The CUDA tests, then the GPU benchmark. It installs and downloads nothing: PYTHON must have torch,
# transformers, accelerate, peft, pandas and pytest, and rankstream either installed or in build/.
set -eu

cd "$(dirname "$0")/.."
export HF_HUB_OFFLINE=1 PYTHONPATH=build/python
"$1" -c 'import sys, torch; sys.exit(None if torch.cuda.is_available() else "PyTorch finds no CUDA device.")'
status=0
"$1" -m pytest tests/pytorch -k cuda || status=$?
"$1" -m benchmarks.pytorch.gpu
exit $status
