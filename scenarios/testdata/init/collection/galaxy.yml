namespace: acme
name: mesh
