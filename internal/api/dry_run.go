package api

// DryRunParameter, if true in the query of a claim's create, asks what would happen and changes nothing.
const DryRunParameter = "dry_run"

// DryRunSuffix follows the route of reservations or of resource groups, and means the same as [DryRunParameter].
// A server that is too old for dry runs refuses this route, whereas it would ignore the parameter and grant the claim.
const DryRunSuffix = "/dry-run"
