<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-batchlens-recipe">
    <comment>Batchlens recipe</comment>
    <glob pattern="*.batchlens"/>
  </mime-type>
  <mime-type type="application/x-batchlens-lesson">
    <comment>Batchlens lesson</comment>
    <glob pattern="*.lesson"/>
  </mime-type>
  <mime-type type="application/x-batchlens-tensors">
    <comment>Saved tensors</comment>
    <glob pattern="*.npz" weight="40"/>
    <glob pattern="*.npy" weight="40"/>
    <glob pattern="*.pt" weight="40"/>
    <glob pattern="*.safetensors" weight="40"/>
  </mime-type>
</mime-info>
