# Holds the project and the home. It is a file of its own, so that deleting a job never deletes the ledger.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: governor
spec:
  accessModes: [ReadWriteOnce]  # a block device: the journal does not work on a network file system
  resources:
    requests: {storage: 20Gi}
