#!/bin/sh
# An expert in POSIX shell: it predicts that the last outcome comes again. See docs/outside.md.
last=0
while read -r line; do
  case $line in
    *'"type":"feedback"'*) last=${line#*\"outcome\":}; last=${last%%[,\}]*} ;;
    *'"type":"advise"'*) round=${line#*\"round\":}; echo "{\"round\":${round%%[,\}]*},\"advice\":$last}" ;;
  esac
done
