# @package _global_
# CORL's scores on Adroit's door. It needs the `robotics` extra, and the DAPG expert's weights.
tracking:
  experiment: adroit
valuation:
  enabled: false # The table does not show it.
truth:
  every: 20_000
study:
  published:
    title: D4RL's door, normalised score after the last update
    source: CORL (Tarasov et al., 2023), the README of tinkoff-ai/CORL at 6afec90
    seeds: 4
    updates: 1_000_000
    remarks:
      - A score is the mean of 10 episodes, with D4RL's reward and references. CORL's ± is a population standard deviation.
      - Minari's door-human holds the same 25 demonstrations as D4RL's file. Scores near 0 prove little.
    tasks:
      door_human:
        title: door-human-v1
        log: dataset=minari dataset.id=D4RL/door/human-v2
        about: Minari's copy
        file: door-human-v1.hdf5
        env: offline_rl/AdroitHandDoor-v0
      door_expert:
        title: door-expert-v1
        log: dataset=door_expert dataset.steps=1000000
        about: rebuilt by D4RL's recipe
        file: door-expert-v1.hdf5
        env: offline_rl/AdroitHandDoor-v0
    methods:
      bc: {title: BC, settings: algorithm=bc preset=bc_adroit, cpu_minutes: 35}
      td3_bc: {title: TD3+BC, settings: algorithm=td3_bc preset=td3_bc_adroit, cpu_minutes: 130}
      cql: {title: CQL, settings: algorithm=cql preset=cql_adroit, cpu_minutes: 1500}
      iql: {title: IQL, settings: algorithm=iql preset=iql_adroit, cpu_minutes: 230}
      rebrac: {title: ReBRAC, settings: algorithm=rebrac preset=rebrac_adroit, cpu_minutes: 260}
    cells:
      door_human:
        bc: {mean: 2.34, sd: 4.00}
        td3_bc: {mean: -0.33, sd: 0.01}
        cql: {mean: 5.53, sd: 1.31, runs: 2, updates: 100_000}
        iql: {mean: 3.26, sd: 1.83}
        rebrac: {mean: -0.10, sd: 0.01}
      door_expert:
        bc: {mean: 105.35, sd: 0.09, runs: 2}
        td3_bc: {mean: -0.33, sd: 0.01}
        cql: {mean: -0.32, sd: 0.02}
        iql: {mean: 106.65, sd: 0.25}
        rebrac: {mean: 106.37, sd: 0.29, settings: algorithm.actor_weight=0.05 algorithm.critic_weight=0.01}
