#!/bin/bash
# A stand-in for k3s, which it is not: it takes k3s's arguments, and starts the real kube-apiserver
# and etcd. Those two, the certificates and a kubeconfig are in the folder `kit` beside it.
set -eu
kit=${0%/*}/kit
data=/var/lib/rancher/k3s kubeconfig=/etc/rancher/k3s/k3s.yaml address=0.0.0.0 port=6443
passed_on=()
[ "$1" = server ]
for argument; do
    value=${argument#*=}
    case $argument in
        --kube-apiserver-arg=*) passed_on+=("--$value") ;;
        --data-dir=*) data=$value ;;
        --write-kubeconfig=*) kubeconfig=$value ;;
        --bind-address=*) address=$value ;;
        --https-listen-port=*) port=$value ;;
    esac
done
mkdir -p "$data" "${kubeconfig%/*}"
cd "$data"
"$kit/etcd" --data-dir=db --unsafe-no-fsync --listen-peer-urls=unix://peer:0 --logger=zap \
    --listen-client-urls=unix://store:0 --advertise-client-urls=unix://store:0 --log-level=error &
cat "$kit/k3s.yaml" >"$kubeconfig"
"$kit/kube-apiserver" --etcd-servers=unix://store:0 --bind-address="$address" \
    --secure-port="$port" --advertise-address=127.0.0.1 --cert-dir=. \
    --tls-cert-file="$kit/serving.pem" --tls-private-key-file="$kit/serving.pem" \
    --client-ca-file="$kit/authority.pem" --authorization-mode=RBAC \
    --service-account-issuer=https://kubernetes.default.svc \
    --service-account-key-file="$kit/accounts.key" \
    --service-account-signing-key-file="$kit/accounts.key" \
    --service-cluster-ip-range=10.0.0.0/24 "${passed_on[@]}"
