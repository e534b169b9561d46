# What a vendor's `helm template` might print.
apiVersion: apps/v1
kind: Deployment
metadata: {name: acme, namespace: acme-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: acme, namespace: acme-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: acme-reads}
rules:
- {apiGroups: ["", policy], resources: ["*"], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [pods/status], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: acme-reads}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: acme-reads}
subjects: [{kind: ServiceAccount, name: acme, namespace: acme-system}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gangs.acme.example}
spec:
  group: acme.example
  names: {kind: Gang, plural: gangs}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
