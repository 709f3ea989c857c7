#!/usr/bin/env bash
# Snapshots a fleet from CI: collects, sums up what changed, checks expectations and health, and commits.
#
#   snapshot.sh                  all of it
#   snapshot.sh shard I/N DIR    collect one shard, and leave what is new in DIR
#   snapshot.sh merge DIR...     take in those directories, then do all but collect
#
# The key comes from RIVET_FLEET_PRIVATE_KEY, and any flag of collect from RIVET_FLEET_<FLAG>.
set -Eeuo pipefail
shopt -s nullglob

: "${INVENTORY:=inventory.yaml}"
: "${SNAPSHOTS:=snapshots}"
: "${RESULTS:=results}"  # gets summary.md, check.xml, fleet.html and snapshots.tar.gz
: "${BRANCH:=}"          # if set, changed snapshots are committed and pushed to it
: "${ARCHIVE_URL:=}"     # if set, rivet-fleet comes from this archive, which must match ARCHIVE_SHA256
export RIVET_FLEET_KNOWN_HOSTS=${RIVET_FLEET_KNOWN_HOSTS:-known_hosts}
export RIVET_FLEET_MAX_FAILED=${RIVET_FLEET_MAX_FAILED:-5%}

work=$(mktemp -d)
live=$work/live
trap 'rm -rf "$work"' EXIT
# A step that breaks must not pass for drift, which is 1.
trap 'exit 2' ERR
# A failure waits for the end, so that the run still leaves its summary and its snapshots.
verdict=0
output=(--out "$SNAPSHOTS" ${BRANCH:+--commit --commit-subject 'Update the snapshots [skip ci]'})

fail() {
  echo "error: $1" >&2
  exit 2
}

# attempt runs a command and leaves its exit code in $code. Findings (1) and gaps (3) do not end the script.
attempt() {
  code=0
  "$@" || code=$?
  case $code in 0 | 1 | 3) ;; *) exit "$code" ;; esac
}

fetch_program() {
  [[ -n ${ARCHIVE_SHA256:-} ]] || fail 'ARCHIVE_URL needs ARCHIVE_SHA256'
  curl --fail --silent --show-error --location --output "$work/archive.tar.gz" "$ARCHIVE_URL"
  echo "$ARCHIVE_SHA256  $work/archive.tar.gz" | sha256sum --check --status || fail 'the archive does not match ARCHIVE_SHA256'
  tar -xzf "$work/archive.tar.gz" --strip-components 1 -C "$work"
  PATH=$work/bin:$PATH
}

# logged runs a command whose messages belong in the summary, and which may end incomplete.
logged() {
  "$@" 2>&1 | tee -a "$work/collect.log" >&2 || verdict=$?
  ((verdict == 0 || verdict == 3)) || exit "$verdict"
}

collect() {
  logged rivet-fleet collect "$INVENTORY" --stable --prune --quiet --max-failed "$RIVET_FLEET_MAX_FAILED" "$@"
}

# Stable snapshots lack what health needs most, such as free space and slowdown, so the hosts are visited again.
# It starts from a copy of the stable ones, which knows the groups to collect and the serials of lost GPUs.
collect_live() {
  cp -RLp "$1" "$live"
  attempt rivet-fleet collect "$INVENTORY" --stable=false --commit=false --quiet --max-failed "$RIVET_FLEET_MAX_FAILED" --out "$live" "${@:2}"
  verdict=$((code ? code : verdict))
}

# pack writes a directory as one archive, since an artefact can hold no file with a colon in its name.
pack() {
  (umask 077 && tar -chzf - -C "$1" . >"$2")
}

# A shard starts from a copy of all snapshots, so that --stable can leave the unchanged ones alone.
# It hands on only those that it wrote, and the checksums of those that it pruned.
shard() {
  local part=$1 dir=$2 out=$work/shard file
  [[ -z $(ls -A "$dir" 2>/dev/null) || -d $dir/.shard ]] || fail "$dir holds something other than a shard"
  [[ ! -d $dir ]] || find "$dir/" -mindepth 1 -delete
  cp -RL "$SNAPSHOTS/." "$out"
  find "$out" -maxdepth 1 -name '*.json' -exec touch -t 200001010000 {} +
  collect --shard "$part" --out "$out"
  collect_live "$out" --shard "$part"
  (umask 077 && mkdir -p "$dir/.shard")
  for file in "$SNAPSHOTS"/*.json; do
    [[ -e $out/${file##*/} ]] || echo "$(cksum <"$file")/${file##*/}"
  done >"$dir/.shard/pruned"
  find "$out" "$live" -maxdepth 1 -name '*.json' -mtime +365 -delete
  pack "$out" "$dir/snapshots.tar.gz"
  pack "$live" "$dir/live.tar.gz"
  cp "$work/collect.log" "$dir/.shard/log"
  echo "${part%/*} ${part#*/} $verdict" >"$dir/.shard/result"
}

# The hosts of a shard that never finished keep their old snapshots, which must not pass for a quiet night.
merge() {
  local dir sum name file index count=0 first_count='' code finished=' ' part parts=()
  for dir; do
    [[ -f $dir/.shard/result ]] || fail "$dir does not hold a shard; copy its hidden files too"
    read -r index count code <"$dir/.shard/result"
    ((${first_count:=$count} == count)) || fail "$dir is one of $count shards and $1 one of $first_count, so some hosts may be in neither"
    finished+="$index "
    verdict=$((code ? code : verdict))
    # A snapshot that has been written since is not the one that the shard pruned.
    while IFS=/ read -r sum name; do
      file=$SNAPSHOTS/${name##*/}
      [[ ! -f $file || $(cksum <"$file") != "$sum" ]] || rm "$file"
    done <"$dir/.shard/pruned"
    part=$(mktemp -d "$work/part.XXXXXX")
    parts+=("$part")
    mkdir "$part.live"
    tar -xzf - -C "$part" <"$dir/snapshots.tar.gz"
    tar -xzf - -C "$part.live" <"$dir/live.tar.gz"
    sed "s|^|shard $index/$count: |" "$dir/.shard/log" >>"$work/collect.log"
  done
  logged rivet-fleet merge "${parts[@]}" "${output[@]}"
  cp -RL "$SNAPSHOTS" "$live"
  attempt rivet-fleet merge "${parts[@]/%/.live}" --commit=false --out "$live"
  for ((index = 1; index <= count; index++)); do
    [[ $finished == *" $index "* ]] && continue
    echo "error: shard $index/$count is missing, so its hosts were not collected" | tee -a "$work/collect.log" >&2
    verdict=3
  done
}

# section keeps each part of the summary short enough for GitHub, which takes 1 MiB in all.
section() {
  printf '## %s\n\n' "$1"
  LC_ALL=C awk '(size += length + 1) > 250000 { print "\nThe rest is in fleet.html."; exit } 1' "$2"
  echo
}

check() {
  rivet-fleet check "$INVENTORY" --dir "$SNAPSHOTS" --format junit >"$RESULTS/check.xml" 2>"$work/check.log" || true
  # An inventory may expect nothing. Remove this test if yours must, and that ends the job with 2.
  if grep -q '^error: nothing was checked' "$work/check.log"; then
    echo 'The inventory has no rivet_expect.' >"$work/check.md"
    echo '<testsuites/>' >"$RESULTS/check.xml"
    return
  fi
  attempt rivet-fleet check "$INVENTORY" --dir "$SNAPSHOTS" --format markdown >"$work/check.md"
  # Nothing is known of a host that could not be collected, and --max-failed has already judged that.
  if grep -q '<failure ' "$RESULTS/check.xml"; then
    verdict=$((verdict ? verdict : 1))
  elif grep '<error ' "$RESULTS/check.xml" | grep -v 'last attempt to collect failed' >/dev/null; then
    verdict=3
  fi
}

# A warning does not fail the job. Nor does what is unknown of a host that failed, which --max-failed has judged.
health() {
  attempt rivet-fleet health --dir "$live" --inventory "$INVENTORY" --format markdown "$@" >"$work/health.md"
  attempt rivet-fleet health --dir "$live" --inventory "$INVENTORY" --format csv "$@" >"$work/health.csv" 2>/dev/null
  code=$(awk -F, '
    $3 == "critical" { worst = 1 }
    $3 == "unknown" { unknown[$1] }
    $2 == "not-collected" && /last attempt failed/ { failed[$1] }
    END { for (host in unknown) if (!(host in failed)) worst = 3; print worst + 0 }' "$work/health.csv")
  verdict=$((code > verdict ? code : verdict))
}

summarise() {
  local earlier=("$work"/before/*.json) since=()
  mkdir -p "$RESULTS"
  echo 'These are the first snapshots.' >"$work/diff.md"
  if ((${#earlier[@]})); then
    since=(--since "$work/before")
    attempt rivet-fleet diff "$work/before" "$SNAPSHOTS" --format markdown >"$work/diff.md"
    ((code)) || echo 'No changes.' >"$work/diff.md"
  fi
  check
  health ${since[@]+"${since[@]}"}
  rivet-fleet report --dir "$SNAPSHOTS" --inventory "$INVENTORY" ${since[@]+"${since[@]}"} --out "$RESULTS/fleet.html"
  pack "$SNAPSHOTS" "$RESULTS/snapshots.tar.gz"
  sed 's/^/    /' "$work/collect.log" >"$work/collect.md"
  {
    section Collection "$work/collect.md"
    section Health "$work/health.md"
    section Changes "$work/diff.md"
    section Expectations "$work/check.md"
  } >"$RESULTS/summary.md"
  cat "$RESULTS/summary.md"
  [[ -z ${GITHUB_STEP_SUMMARY:-} ]] || cat "$RESULTS/summary.md" >>"$GITHUB_STEP_SUMMARY"
}

push() {
  # Somebody may have pushed while the hosts were being visited.
  git -c user.name=rivet-fleet -c user.email=rivet-fleet@localhost pull --quiet --rebase --autostash origin "$BRANCH"
  git push --quiet origin "HEAD:refs/heads/$BRANCH"
}

[[ -z $ARCHIVE_URL ]] || fetch_program
(umask 077 && mkdir -p "$SNAPSHOTS")
# Each copy follows links, or it would change along with the original.
cp -RL "$SNAPSHOTS" "$work/before"
case ${1:-all}:$# in
  all:0) collect "${output[@]}"; collect_live "$SNAPSHOTS" ;;
  shard:3) shard "$2" "$3"; exit "$verdict" ;;
  merge:[2-9] | merge:??*) merge "${@:2}" ;;
  *) echo "usage: $0 [shard I/N DIR | merge DIR...]" >&2; exit 2 ;;
esac
summarise
[[ -z $BRANCH ]] || push
exit "$verdict"
