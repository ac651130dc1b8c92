# The governor's pods reach each other and DNS, and nothing else: no cloud metadata server either.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: governor
spec:
  podSelector:
    matchLabels: {app: governor}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: governor}
    # KubeRay asks the head how the job is going.
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: ray-system}
          podSelector:
            matchLabels: {app.kubernetes.io/component: kuberay-operator}
      ports:
        - {protocol: TCP, port: 8265}
  egress:
    - to:
        - podSelector:
            matchLabels: {app: governor}
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kube-system}
      ports:
        - {protocol: UDP, port: 53}
        - {protocol: TCP, port: 53}
