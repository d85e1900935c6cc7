#!/usr/bin/env bash
# Makes browser.png from the sample sessions, in a scratch home. It needs Chromium.
# Usage: docs/images/screenshot.sh [BINARY]
set -euo pipefail
cd "$(dirname "$0")/../.."
binary=$(realpath "${1:-target/debug/reflect-drain}")
samples=$PWD/fixtures/transcripts
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
clean=(env -i HOME="$scratch" REFLECT_DRAIN_WRITER=rules)

"${clean[@]}" "$binary" run "$samples"/{codex-rollout,copilot-events,claude-refused-tool}.jsonl
# The inbox gets a new rule from a sample, and a reversal as a writer would propose it.
"${clean[@]}" REFLECT_DRAIN_REVIEW=all "$binary" run "$samples"/claude-correction.jsonl
migrations=$(sed -n 's/^id: //p' "$scratch"/.learnings/documents/always-run-migrations-*.md)
"${clean[@]}" "$binary" notes pin "$migrations"
cat >"$scratch/.learnings/review/reversal.md" <<EOF
---
kind: reversal
targets: [$migrations]
rule: Run migrations with \`bin/migrate\`, which has replaced \`make migrate\`.
evidence: Stop using make for that, we moved migrations to bin/migrate.
evidence_by: person
held_because: it goes against a pinned rule
writer: extract
session_id: sample
project_id: billing
---
EOF

coproc server { exec "${clean[@]}" "$binary" serve --port 0; }
trap 'kill "$server_PID"; rm -rf "$scratch"' EXIT
url=$(grep --max-count 1 --only-matching 'http://.*' <&"${server[0]}")

flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --hide-scrollbars --window-size=1100,640
    '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1')
# Chromium does not start as root with its sandbox.
if [ "$(id -u)" = 0 ]; then flags+=(--no-sandbox); fi
HOME=$scratch chromium "${flags[@]}" --screenshot="$PWD/docs/images/browser.png" "$url"
