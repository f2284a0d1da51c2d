#!/usr/bin/env bash
# A virtual machine like most users' hosts: Debian with systemd, cgroup v2, AppArmor and its own Docker.
#
#   machine.sh build DIR         makes the machine in DIR, unless it is there
#   machine.sh run DIR PAYLOAD   boots it, runs ./main of the tar file PAYLOAD, and prints the console
#
# It has no network device, and a run does not change it.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
dir=$2

build() {
	[[ ! -e $dir/disk ]] || return 0
	rm -rf --one-file-system "$dir/root"
	mkdir -p "$dir"
	cat >"$dir/payload.service" <<-'UNIT'
		[Unit]
		Wants=docker.service
		After=docker.service
		SuccessAction=poweroff-immediate
		FailureAction=poweroff-immediate
		[Service]
		Environment=HOME=/root
		WorkingDirectory=/root
		StandardOutput=tty
		TTYPath=/dev/ttyS0
		ExecStart=sh -c 'tar -xf /dev/vdb && ./main; echo "payload ended with status $$?"'
	UNIT
	apt-config dump --no-empty Acquire::http Acquire::https Acquire::Check-Date Acquire::Check-Valid-Until >"$dir/apt.conf"
	mmdebstrap --variant=essential --dpkgopt=force-unsafe-io --aptopt="$dir/apt.conf" \
		--hook-dir=/usr/share/mmdebstrap/hooks/maybe-merged-usr \
		--dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
		--include=systemd-sysv,dbus,udev,zstd,apparmor,docker.io,linux-image-cloud-amd64 \
		bookworm "$dir/root"
	cp "$dir/payload.service" "$dir/root/etc/systemd/system"
	cp "$dir"/root/boot/vmlinuz-* "$dir/kernel"
	cp "$dir"/root/boot/initrd.img-* "$dir/initrd"
	mkfs.ext4 -q -F -d "$dir/root" "$dir/disk.new" 4G
	mv "$dir/disk.new" "$dir/disk"
	rm -rf --one-file-system "$dir/root"
}

run() {
	# Counting instructions as time keeps a busy host from causing time-outs in an emulated guest.
	local cpu=(-accel tcg -icount shift=0)
	# Some sandboxes offer a /dev/kvm with no hardware behind it, on which a stock kernel does not boot.
	if [[ -w /dev/kvm ]] && grep -qwE 'vmx|svm' /proc/cpuinfo; then
		cpu=(-accel kvm -cpu host)
	fi
	exec qemu-system-x86_64 "${cpu[@]}" -smp 1 -m 2G -nodefaults -nic none -display none -no-reboot \
		-serial stdio -snapshot -drive "file=$dir/disk,format=raw,if=virtio" -drive "file=$1,format=raw,if=virtio" \
		-kernel "$dir/kernel" -initrd "$dir/initrd" \
		-append 'root=/dev/vda rw console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests systemd.show_status=true systemd.unit=payload.service' </dev/null
}

"$1" "${@:3}"
