# By id, or by name.
terraform import dibs_maintenance.pdu r3-pdu
