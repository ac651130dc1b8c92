# An idle pod on the volume, to copy the project in and to review. Delete it before a job, which needs the volume.
apiVersion: v1
kind: Pod
metadata:
  name: governor-review
  labels: {app: governor}
spec:
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 1
  securityContext:
    runAsNonRoot: true
    runAsUser: 1000
    fsGroup: 1000
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: review
      image: objective-governor
      imagePullPolicy: IfNotPresent
      command: [sleep, infinity]
      workingDir: /srv/governor
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: governor, mountPath: /srv/governor}
  volumes:
    - name: governor
      persistentVolumeClaim: {claimName: governor}
