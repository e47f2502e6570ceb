#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets status, output and stderr
# Each way to get rankrun ends in a demo that runs, with no sources in sight. The builds are slow,
# so the tests of the tarball and the .deb share one.

export BATS_TEST_TIMEOUT=600
load ../cli/helpers
load ../cli/launch

UNPACKED=$BATS_FILE_TMPDIR/unpacked

# make_in FOLDER ARGUMENT...
make_in() {
    env -u MAKEFLAGS -u BUILD -u DESTDIR make --silent --jobs="$(nproc)" -C "$1" NVCC= CFLAGS=-O0 \
        DEPS_PREFIX= "${@:2}"
}

setup_file() {
    local tarball
    tarball=$(make_in "$ROOT" dist BUILD="$BATS_FILE_TMPDIR")
    mkdir "$UNPACKED"
    tar -xf "$tarball" -C "$UNPACKED" --strip-components 1
    write_script "$BATS_FILE_TMPDIR/without-git/git" <<<"touch '$BATS_FILE_TMPDIR/git-was-called'; exit 1"
    PATH=$BATS_FILE_TMPDIR/without-git:$PATH make_in "$UNPACKED" deb
}

setup() {
    launch_setup
    PATH=${PATH#"$BUILD/bin:"}
    package=$(echo "$UNPACKED"/build/packages/*.deb)
}

teardown() {
    [[ ! -e $UNPACKED.hidden ]] || mv "$UNPACKED.hidden" "$UNPACKED"
    common_teardown
}

# assert_demo_runs PREFIX [COMMAND_IN_FRONT...]
assert_demo_runs() {
    launch "${@:2}" "$1/bin/rankrun" run "$1/share/rankrun/examples/jobs/demo.yaml" --set size=128
    assert_success
    assert_output_contains "verified   yes"
}

# Runs a command where all that it changes in the system goes to ./layers.
in_private_system() {
    # shellcheck disable=SC2016 # for the other shell
    unshare --mount --propagation private sh -ec '
        for folder in usr etc var; do
            mkdir -p layers/$folder layers/$folder.work
            mount -t overlay overlay /$folder \
                -o "lowerdir=/$folder,upperdir=$PWD/layers/$folder,workdir=$PWD/layers/$folder.work"
        done
        exec "$@"' sh "$@"
}

@test "the tarball builds without git, and the demo runs from a prefix that was moved" {
    [[ ! -e $BATS_FILE_TMPDIR/git-was-called ]]
    make_in "$UNPACKED" install PREFIX="$PWD/my tools"
    mv "$UNPACKED" "$UNPACKED.hidden"
    mv "my tools" "other tools"
    assert_demo_runs "$PWD/other tools"
}

@test "the tarball makes the same tarball again" {
    cmp "$(make_in "$UNPACKED" dist BUILD="$PWD")" "$BATS_FILE_TMPDIR"/packages/*.tar.gz
}

@test "the demo runs as installed from a clone" {
    [[ -e $ROOT/.git ]] || skip "these sources are not a git repository"
    git clone --quiet "$ROOT" clone
    make_in clone install PREFIX="$PWD/prefix"
    assert_equal "$(git -C clone status --porcelain)" ""
    rm -rf clone
    assert_demo_runs "$PWD/prefix"
}

@test "the .deb depends on mpirun and on the package of each library" {
    local depends library owner
    depends=" $(dpkg-deb --field "$package" Depends) "
    assert_contains "$depends" " openmpi-bin "
    dpkg-deb --extract "$package" tree
    objdump -p tree/usr/bin/* | awk '$1 == "NEEDED" { print $2 }' | sort -u >needed
    assert_contains "$(<needed)" libmpi.so
    while read -r library; do
        owner=$(dpkg-query --search "*/$(gcc -print-multiarch)/$library" | sed -n '$s/:.*//p')
        assert_matches "$depends" " ${owner}[ ,]"
    done <needed
    assert_demo_runs "$PWD/tree/usr"
}

@test "dpkg installs the .deb, keeps the site's defaults, and purges it all" {
    in_private_system true || skip "this needs root, mount namespaces and overlays"
    # Rebuilding man's index would take longer than the rest.
    in_private_system dpkg --no-triggers --install "$package"
    mv "$UNPACKED" "$UNPACKED.hidden"
    assert_demo_runs /usr in_private_system
    mv "$UNPACKED.hidden" "$UNPACKED"

    in_private_system sed -i 's/^# gpu-map:/gpu-map:/' /etc/rankrun/defaults.yaml
    in_private_system dpkg --no-triggers --install "$package"
    run in_private_system /usr/bin/rankrun --dry-run -n 1 true
    assert_output_contains --gpu-map=spread

    in_private_system dpkg --no-triggers --purge rankrun
    assert_equal "$(find layers/usr layers/etc -path '*rankrun*' ! -type c)" ""
}

@test "the module loads and unloads a moved prefix, also through a link" {
    make_in "$UNPACKED" install PREFIX="$PWD/first"
    mv first "my tools"
    mkdir -p site/rankrun
    ln -s "$PWD/my tools"/share/modulefiles/rankrun/* site/rankrun
    local modules
    for modules in "$PWD/my tools/share/modulefiles" "$PWD/site"; do
        # shellcheck disable=SC2016 # for the other shell
        MANPATH=/usr/share/man run bash -c '
            source "${MODULES_INIT:-/usr/share/modules/init/bash}"
            before=$PATH:$MANPATH
            module use "$1" && module load rankrun && command -v rankrun && man --where rankrun &&
                module unload rankrun && [[ $PATH:$MANPATH == "$before" ]]' bash "$modules"
        assert_success
        assert_lines "$PWD/my tools/bin/rankrun" "$PWD/my tools/share/man/man1/rankrun.1"
    done
}
