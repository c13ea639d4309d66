# Arguments of Lightning's Trainer. Others are added with a +.
gradient_clip_val: null
log_every_n_steps: null # 50
