web:
  hosts: {web1: {rank: first}, web2: }
