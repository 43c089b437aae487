#!/bin/sh
# Usage: pipeline.sh [apply]
#
# Checks the configuration in the current folder and, if told to, applies the very plan that passed.
# POLICY is the folder of the rules, and TERRAFORM may be tofu.
set -eu
terraform=${TERRAFORM:-terraform}
policy=${POLICY:-$(dirname "$0")/../../../policy}

case ${1-} in
'' | apply) ;;
*) echo "Usage: $0 [apply]" >&2 && exit 1 ;;
esac

"$terraform" init -input=false
"$terraform" validate
"$terraform" plan -input=false -out=plan.out
"$terraform" show -json plan.out >plan.json

# Exits 2 if the claims do not fit, and 3 if that cannot be decided. Either stops the pipeline.
# --allow-queue passes a claim that has a wait, and has to queue only because others hold the hardware.
dibs check --allow-queue plan.json

[ -d "$policy" ] || { echo "There is no folder $policy. Set POLICY to a copy of dibs' folder policy." >&2 && exit 1; }
conftest test --policy "$policy" --data policy.yaml plan.json

if [ "${1-}" = apply ]; then
	"$terraform" apply -input=false plan.out
fi
