#!/bin/bash
# Pretend nodes on one machine. Needs root.
#
#   nodes.sh up DIR NODE...          create them, with their state in the new directory DIR
#   nodes.sh run DIR NODE COMMAND... run a command on one, keeping the environment and directory
#   nodes.sh processes DIR NODE      print the id of every process on one, but its holder's
#   nodes.sh down DIR                remove them, and end what runs on them
#
# DIR/rsh stands in for ssh: give it to Open MPI as plm_rsh_agent.
#
# A node is a sleeping process that holds a network, a host name and a mount namespace. The bridge
# that joins them is inside the first, so the machine's own network neither changes nor can be
# reached, and several sets of nodes can exist at once. The Nth node has the address SUBNET.N.
set -euo pipefail

readonly SUBNET=192.0.2 # reserved for examples
readonly LIFETIME=7200  # seconds; clears up after a caller that was killed before `down`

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

# connect_node FIRST NODE NUMBER
connect_node() {
    local device=eth0
    if [[ $2 == "$1" ]]; then
        ip_on "$1" link add "$device" type bridge
    else
        ip_on "$1" link add "port$3" type veth peer name "$device" netns "$(holder_of "$2")"
        ip_on "$1" link set "port$3" master "$device" up
    fi
    ip_on "$2" address add "$SUBNET.$3/24" dev "$device"
    ip_on "$2" link set "$device" up
}

bring_up() {
    local node number=0
    mkdir "$state"
    trap bring_down EXIT
    echo "127.0.0.1 localhost" >"$state/hosts"
    for node; do
        echo "$SUBNET.$((++number)) $node" >>"$state/hosts"
        create_node "$node"
        connect_node "$1" "$node" "$number"
    done
    printf '#!/bin/bash\nexec %q rsh %q "$@"\n' "$(realpath "$0")" "$state" >"$state/rsh"
    chmod +x "$state/rsh"
    trap - EXIT
}

# Whatever is in a node's network namespace was started there through this script.
list_processes() {
    local holder network
    holder=$(holder_of "$1")
    [[ $(cat "/proc/$holder/comm" 2>/dev/null) == sleep ]] || return 0
    network=$(readlink "/proc/$holder/ns/net")
    [[ $network != "$(readlink /proc/self/ns/net)" ]] || return 0
    { find /proc/[0-9]*/ns/net -maxdepth 0 -lname "${network/\[/\\[}" 2>/dev/null || true; } |
        awk -F / -v holder="$holder" '$3 != holder { print $3 }'
}

bring_down() {
    local file running
    for file in "$state"/*.pid; do
        [[ -e $file ]] || continue
        while running=$(list_processes "$(basename "$file" .pid)") && [[ -n $running ]]; do
            xargs kill -KILL <<<"$running" 2>/dev/null || true
        done
        kill "$(<"$file")" 2>/dev/null || true
    done
    rm -f "$state"/*.pid "$state/hosts" "$state/rsh"
    rmdir "$state"
}

# As with ssh, the command is shell text, starts elsewhere and inherits no variable.
remote_shell() {
    cd /
    run_on "$1" env -i HOME=/ PATH=/usr/local/bin:/usr/bin:/bin sh -c "${*:2}"
}

(($# >= 2)) || fail "usage: nodes.sh up DIR NODE... | run DIR NODE COMMAND... | down DIR"
action=$1
state=$(realpath -m "$2")
shift 2
case $action in
up) bring_up "$@" ;;
down) bring_down ;;
run) run_on "$@" ;;
processes) list_processes "$@" ;;
rsh) remote_shell "$@" ;;
hold) hold_namespaces "$@" ;;
*) fail "unknown action $action" ;;
esac
