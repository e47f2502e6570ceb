/*
 * The part of NVML's binary interface that rankrun uses, so that it builds without the CUDA
 * toolkit. Values and layouts are those of nvml.h.
 */
#ifndef RANKRUN_PLACEMENT_NVML_API_H
#define RANKRUN_PLACEMENT_NVML_API_H

enum nvml_result {
    NVML_SUCCESS = 0,
    NVML_ERROR_INVALID_ARGUMENT = 2,
    NVML_ERROR_NOT_SUPPORTED = 3,
    NVML_ERROR_NO_PERMISSION = 4,
    NVML_ERROR_NOT_FOUND = 6,
    NVML_ERROR_DRIVER_NOT_LOADED = 9,
    NVML_ERROR_GPU_IS_LOST = 15,
    NVML_ERROR_RESET_REQUIRED = 16,
    NVML_ERROR_OPERATING_SYSTEM = 17,
    NVML_ERROR_LIB_RM_VERSION_MISMATCH = 18,
    NVML_ERROR_UNKNOWN = 999,
};

enum {
    NVML_TEXT_SIZE = 96, /* holds any UUID or name */
    NVML_DEVICE_MIG_ENABLE = 1,
};

struct nvml_device;

struct nvml_pci_info {
    char bus_id_legacy[16];
    unsigned domain;
    unsigned bus;
    unsigned device;
    unsigned device_id;
    unsigned subsystem_id;
    char bus_id[32];
};

typedef enum nvml_result nvml_init_fn(void);
typedef const char *nvml_error_string_fn(enum nvml_result result);
typedef enum nvml_result nvml_count_fn(unsigned *count);
typedef enum nvml_result nvml_handle_fn(unsigned index, struct nvml_device **device);
typedef enum nvml_result nvml_pci_fn(struct nvml_device *device, struct nvml_pci_info *pci);
typedef enum nvml_result nvml_text_fn(struct nvml_device *device, char *text, unsigned size);
typedef enum nvml_result nvml_number_fn(struct nvml_device *device, unsigned *number);
typedef enum nvml_result nvml_mig_mode_fn(struct nvml_device *device, unsigned *current,
                                          unsigned *pending);
typedef enum nvml_result nvml_mig_handle_fn(struct nvml_device *device, unsigned index,
                                            struct nvml_device **instance);

#endif
