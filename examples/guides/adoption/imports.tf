import {
  to = dibs_resource_type.server
  id = "server"
}

import {
  to = dibs_resource_instance.gpu_01
  id = "gpu-01"
}

import {
  to = dibs_project.vision
  id = "vision"
}

import {
  to = dibs_resource_group.ocean
  id = "ocean"
}

import {
  to = dibs_reservation.train
  id = "train"
}
