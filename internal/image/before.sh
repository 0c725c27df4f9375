# shellcheck shell=sh
# Notes what the installer was given, for after.sh, and plants the bait.
cd /work/repo || exit
find . >/tmp/given
find . ! -type d -print0 >/tmp/given-files
find . -mindepth 1 -depth -type d -print0 >/tmp/given-folders
plant_bait
