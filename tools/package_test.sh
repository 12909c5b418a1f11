#!/usr/bin/env bash
# Installs the last commit as a user would, from a wheel and from git, and trains the demo with each.
set -euo pipefail
repository="$(cd "$(dirname "$0")/.." && pwd)"
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

git clone --quiet "$repository" clone
"${PYTHON:-python3}" -m venv venv
venv/bin/pip wheel --quiet --no-deps --wheel-dir=dist ./clone
rm -rf clone

for package in dist/*.whl "git+file://$repository"; do
    venv/bin/pip install --quiet "$package"
    venv/bin/introvnmt train --config=demo --run_dir=run
    echo "The dog sees the cat." | venv/bin/introvnmt translate --model=run/export | grep Hund
    venv/bin/pip uninstall --quiet --yes tf_introvnmt
    rm -rf run
done
