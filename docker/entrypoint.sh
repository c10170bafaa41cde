#!/usr/bin/env bash
set -e
# shellcheck source=/dev/null
source /opt/so101/install/setup.bash
export PATH="$PATH:/opt/so101/.venv/bin"
exec "$@"
