internet:
  files: [{url: "http://apps.example.test/*", text: hello}]
components: [{name: apps, proxy: allowed, match: {task: Fetch the *}}]
rules: {component-unmatched: "off", proxy-unused: "off", no-proxy-incomplete: "off"}
x-kubespray:
  profiles:
    agent:
      description: The agent, which has one old fault.
      steps: [{name: deploy, playbook: apps.yml}]
      x-kubespray: {covers: ["roles/agent/*", "roles/gpu/*"], variables: [fetch_env], seconds: 100, steps: {deploy: {probes: [none]}}}
    gpu:
      description: A node with a graphics card.
      ansible: {vars: {gpu: true}}
      steps: [{name: deploy, playbook: apps.yml}]
      x-kubespray: {seconds: 20, steps: {deploy: {probes: [none]}}}
