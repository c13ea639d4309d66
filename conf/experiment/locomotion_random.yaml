# @package _global_
# The ReBRAC paper's scores on D4RL's random sets, on logs rebuilt by D4RL's recipe. It needs the `mujoco` extra.
tracking:
  experiment: locomotion_random
valuation:
  enabled: false # The table does not show it.
truth:
  every: 20_000
study:
  published:
    title: D4RL's random locomotion sets, normalised score after the last update
    source: Tarasov et al. (2023), Revisiting the Minimalist Approach to Offline Reinforcement Learning, Table 2
    seeds: 10
    updates: 1_000_000
    remarks:
      - A score is the mean of 10 episodes. The paper tuned TD3+BC, IQL and ReBRAC for each set.
      - The figures hold for the v2 sets only. The v0 sets are other logs, and Minari has no random ones.
      - The rebuilt Walker2d log has episodes 6% longer than D4RL's, for no known reason.
    tasks:
      halfcheetah:
        title: halfcheetah-random-v2
        log: dataset=random_actions dataset.steps=1000000
        about: &rebuilt rebuilt by D4RL's recipe
        file: halfcheetah_random-v2.hdf5
        env: HalfCheetah-v4
      hopper:
        title: hopper-random-v2
        log: dataset=random_actions dataset.steps=1000000
        about: *rebuilt
        file: hopper_random-v2.hdf5
        env: Hopper-v4
      walker2d:
        title: walker2d-random-v2
        log: dataset=random_actions dataset.steps=1000000
        about: *rebuilt
        file: walker2d_random-v2.hdf5
        env: Walker2d-v4
    methods:
      td3_bc: {title: TD3+BC, settings: algorithm=td3_bc preset=td3_bc_random, cpu_minutes: 130}
      iql: {title: IQL, settings: algorithm=iql preset=iql_random, cpu_minutes: 155}
      cql:
        title: CQL
        settings: algorithm=cql preset=cql_random
        source: quoted there from An et al. (2021)
        seeds: 4
        cpu_minutes: 1300
      rebrac: {title: ReBRAC, settings: algorithm=rebrac preset=rebrac_random, cpu_minutes: 930}
    cells:
      halfcheetah:
        td3_bc: {mean: 30.9, sd: 0.4, runs: 2}
        iql: {mean: 19.5, sd: 0.8}
        cql: {mean: 31.1, sd: 3.5, runs: 2, updates: 200_000}
        rebrac: {mean: 29.5, sd: 1.5}
      hopper:
        td3_bc: {mean: 8.5, sd: 0.7, runs: 2, settings: algorithm.actor_weight=0.4}
        iql: {mean: 10.1, sd: 5.9, settings: algorithm.temperature=1}
        cql: {mean: 5.3, sd: 0.6}
        rebrac: {mean: 8.1, sd: 2.4, settings: algorithm.critic_weight=0.01}
      walker2d:
        td3_bc: {mean: 2.0, sd: 3.6}
        iql: {mean: 11.3, sd: 7.0, settings: algorithm.temperature=2 divergence.tau=0.9}
        cql: {mean: 5.1, sd: 1.7}
        rebrac: {mean: 18.4, sd: 4.5, settings: algorithm.actor_weight=0.01 algorithm.critic_weight=0}
