#!/bin/sh
# Stands in for any program, under that program's name, by running the script that a test gave it.
FAKE=${0%/*}/../fake
. "$FAKE/${0##*/}.sh"
