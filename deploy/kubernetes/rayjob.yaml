# One `governor run` on a cluster of its own, for KubeRay 1.6 or later. See docs/deploy.md.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: governor
spec:
  # It runs on the head, so long as the entrypoint asks for no resources.
  entrypoint: governor run /srv/governor/project/policy.yaml --address auto
  backoffLimit: 2  # each retry resumes
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: {mode: token}  # KubeRay draws the token
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"  # so that no training runs beside the holdout
      template:
        metadata: &metadata
          labels: {app: governor}
        spec:
          automountServiceAccountToken: false
          securityContext: &pod
            runAsNonRoot: true
            runAsUser: 1000
            fsGroup: 1000
            fsGroupChangePolicy: OnRootMismatch
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: head
              image: &image objective-governor
              imagePullPolicy: IfNotPresent
              securityContext: &container
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
              resources:
                limits: {cpu: "2", memory: 8Gi}
              volumeMounts:
                - {name: governor, mountPath: /srv/governor}
          volumes:
            - name: governor
              persistentVolumeClaim: {claimName: governor}
    workerGroupSpecs:
      - groupName: training
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
        template:
          metadata: *metadata
          spec:
            automountServiceAccountToken: false
            securityContext: *pod
            containers:
              - name: worker
                image: *image
                imagePullPolicy: IfNotPresent
                securityContext: *container
                resources:
                  limits: {cpu: "1", memory: 4Gi}
  # KubeRay's own would lack the label that the network policy admits.
  submitterPodTemplate:
    metadata: *metadata
    spec:
      automountServiceAccountToken: false
      restartPolicy: Never
      securityContext: *pod
      containers:
        - name: submitter
          image: *image
          imagePullPolicy: IfNotPresent
          securityContext: *container
          resources:
            limits: {cpu: 500m, memory: 1Gi}
