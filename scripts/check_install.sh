#!/usr/bin/env bash
# Install besttake outside the checkout, and run the main job there.
#
#     scripts/check_install.sh [uv|pip] [wheel|git]
#
# git installs the last commit. The models come from the usual caches.
set -euo pipefail
# Containers often set this, and then every process would compile torch anew.
unset PYTHONDONTWRITEBYTECODE
installer=${1:-uv} source=${2:-wheel}
checkout=$(cd "$(dirname "$0")/.." && pwd)
python=$(uv python find --project "$checkout")
place=$(mktemp -d)
trap 'rm -rf "$place"' EXIT
cd "$place"

if [ "$source" = wheel ]; then
    uv build --quiet --wheel --out-dir dist "$checkout"
    package=$(echo dist/*.whl)
else
    package="git+file://$checkout"
fi
if [ "$installer" = uv ]; then
    uv venv --quiet --python "$python" venv
    uv pip install --quiet --python venv/bin/python "$package"
else
    "$python" -m venv venv
    venv/bin/pip install --quiet "$package"
fi

installed=$(echo venv/lib/python*/site-packages)
files=$(cd "$checkout" && find engine cli -type f ! -path '*/__pycache__/*')
for file in $files; do
    test -f "$installed/${file#*/}" || { echo "$file was not installed" >&2; exit 1; }
done

cp "$checkout/manifests/demo/synthetic-piper.ogg" voice.ogg
echo "The 2 boats came in before the rain." >lines.txt
job=(--text lines.txt --voices voice.ogg --language en)
printf "[engines.kokoro]\nlearning_steps = 10\n" >job.toml
venv/bin/besttake run job.toml "${job[@]}" --takes 2 --out out --strict
venv/bin/besttake verify "$(venv/bin/besttake pack out --team us)" "${job[@]}"
