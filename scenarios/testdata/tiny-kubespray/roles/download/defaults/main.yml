downloads:
  kubeadm: {url: "http://dl.example.test/kubeadm"}
