command: ./solver "${title}"
parameters: {title: "it's ${who}", who: 1}
gdb: [0, 3]
gpu-map: 1,0
bind-nic: Yes
on-failure: hold=5m
tool: {1-2: memcheck}
wrap: ["${who}:strace -o '${title}'"]
hook:
  0:start: echo "$(date) ${title}"
  exit: |
    echo ${title}
