login_exceptions: localhost
agent_no_proxy: "{{ exceptions }}" # at passing-variable
agent_offline: false
