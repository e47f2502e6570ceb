#!/bin/bash
# Pretend nodes on one machine, named node1, node2, ... Needs root.
#
#   nodes.sh up DIR COUNT            create them, with their state in the new directory DIR
#   nodes.sh run DIR NODE COMMAND... run a command on one, keeping the environment and directory
#   nodes.sh down DIR                remove them
#
# DIR/rsh stands in for ssh: give it to Open MPI as plm_rsh_agent.
#
# A node is a sleeping process that holds a network, a host name and a mount namespace. The bridge
# that joins them is inside node1, so the machine's own network neither changes nor can be reached,
# and several sets of nodes can exist at once.
set -euo pipefail

readonly SUBNET=192.0.2 # reserved for examples
readonly LIFETIME=3600  # seconds; clears up after a caller that was killed before `down`

fail() {
    echo "nodes.sh: $*" >&2
    exit 1
}

holder_of() {
    cat "$state/$1.pid" 2>/dev/null || fail "there is no node $1"
}

run_on() {
    local holder
    holder=$(holder_of "$1")
    shift
    exec nsenter --target "$holder" --net --uts --mount --wd="$PWD" -- "$@"
}

ip_on() {
    (run_on "$1" ip "${@:2}")
}

# Open MPI 4 hangs when two nodes have one name, and names its shared memory after the node.
hold_namespaces() {
    hostname "$1"
    mount --bind "$state/hosts" /etc/hosts
    mount -t tmpfs tmpfs /dev/shm
    ip link set lo up
    echo $$
    exec sleep "$LIFETIME" >/dev/null 2>&1
}

# The holder gets no descriptor but its pipe, since bats waits for all who have one of its own.
create_node() {
    local holder
    read -r holder < <(
        for path in /proc/"$BASHPID"/fd/*; do
            descriptor=${path##*/}
            ((descriptor <= 2)) || exec {descriptor}>&-
        done
        exec unshare --net --uts --mount "$0" hold "$state" "$1" </dev/null
    ) || fail "cannot create the namespaces of $1"
    echo "$holder" >"$state/$1.pid"
}

connect_node() {
    local number=$1 device=eth0
    if ((number == 1)); then
        ip_on node1 link add "$device" type bridge
    else
        ip_on node1 link add "port$number" type veth \
            peer name "$device" netns "$(holder_of "node$number")"
        ip_on node1 link set "port$number" master "$device" up
    fi
    ip_on "node$number" address add "$SUBNET.$number/24" dev "$device"
    ip_on "node$number" link set "$device" up
}

bring_up() {
    local count=$1 number
    mkdir "$state"
    trap bring_down EXIT
    echo "127.0.0.1 localhost" >"$state/hosts"
    for ((number = 1; number <= count; number++)); do
        echo "$SUBNET.$number node$number" >>"$state/hosts"
        create_node "node$number"
        connect_node "$number"
    done
    printf '#!/bin/bash\nexec %q rsh %q "$@"\n' "$(realpath "$0")" "$state" >"$state/rsh"
    chmod +x "$state/rsh"
    trap - EXIT
}

bring_down() {
    local file
    for file in "$state"/node*.pid; do
        [[ ! -e $file ]] || kill "$(<"$file")"
    done
    rm -f "$state"/node*.pid "$state/hosts" "$state/rsh"
    rmdir "$state"
}

# As with ssh, the command is shell text, starts elsewhere and inherits no variable.
remote_shell() {
    cd /
    run_on "$1" env -i HOME=/ PATH=/usr/local/bin:/usr/bin:/bin sh -c "${*:2}"
}

(($# >= 2)) || fail "usage: nodes.sh up DIR COUNT | run DIR NODE COMMAND... | down DIR"
action=$1
state=$(realpath -m "$2")
shift 2
case $action in
up) bring_up "$@" ;;
down) bring_down ;;
run) run_on "$@" ;;
rsh) remote_shell "$@" ;;
hold) hold_namespaces "$@" ;;
*) fail "unknown action $action" ;;
esac
