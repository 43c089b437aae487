# By id, or by name.
terraform import dibs_reservation.train train-42
