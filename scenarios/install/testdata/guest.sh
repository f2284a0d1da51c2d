#!/usr/bin/env bash
# The session inside the virtual machine, as an ordinary user in the docker group.
set -e
docker load --input image.tar
docker info --format '@engine {{.ServerVersion}} {{.CgroupDriver}} {{.SecurityOptions}} {{.KernelVersion}}'
useradd --create-home --groups docker user
cp proxygate session.sh tool.txt ./*.yaml ~user
chown user ~user/*
runuser --login user --command ./session.sh
