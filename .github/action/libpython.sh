# The Python of setup-python finds its libpython by itself only in the tool cache of GitHub's own
# runners. In a container or on a self-hosted runner it needs this. Only cmgate's steps source it,
# so the job's environment stays as it is.
if [ -n "$BASE_PYTHON" ]; then
  export LD_LIBRARY_PATH="$(dirname "$(dirname "$BASE_PYTHON")")/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
fi
