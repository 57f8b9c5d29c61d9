#!/bin/sh
# Add this folder's Batchlens to the current user's application menu, with its file types.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
data=${XDG_DATA_HOME:-$HOME/.local/share}
mkdir -p "$data/applications" "$data/mime/packages" "$data/icons/hicolor/scalable/apps"
{
    grep -v '^Exec=' "$here/batchlens.desktop"
    printf 'Exec="%s/batchlens" %%f\n' "$here"
} >"$data/applications/batchlens.desktop"
cp "$here/batchlens-mime.xml" "$data/mime/packages/batchlens.xml"
cp "$here/batchlens.svg" "$data/icons/hicolor/scalable/apps/"
if command -v update-mime-database >/dev/null; then update-mime-database "$data/mime"; fi
if command -v update-desktop-database >/dev/null; then update-desktop-database "$data/applications"; fi
echo "Batchlens is in the application menu."
